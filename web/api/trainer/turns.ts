// Runs a trainer's calls in the order they were made, though some may begin while an earlier `train` is under way.

const ignore = () => {};

export class Turns {
  /** Settles when the next call may begin. */
  #turn: Promise<unknown> = Promise.resolve();
  #training: Promise<unknown> = Promise.resolve();

  /** Waits for earlier calls, but not for a `train` that has begun. */
  alongside<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(ignore);
    return result;
  }

  /** Waits for every earlier call. */
  alone<T>(work: () => Promise<T>): Promise<T> {
    return this.alongside(() => this.#training.then(work));
  }

  /** Waits for every earlier call, and then lets later ones run alongside. */
  async train<T>(work: () => Promise<T>): Promise<T> {
    const begin = async () => {
      const result = work();
      this.#training = result.catch(ignore);
      return { result };
    };
    return (await this.alone(begin)).result;
  }
}
