// What a worker does as one of another trainer's crew.
import type { Replica } from "../../../generated/trainer-cpu/trainer-cpu";
import { type Mailbox, serve } from "./mailbox";

let replica: Replica | undefined;

async function instantiate(engine: WebAssembly.Module) {
  const bindings = await import("../../../generated/trainer-cpu/trainer-cpu");
  await bindings.default({ module_or_path: engine });
  return bindings;
}

export const member = {
  async startHelping(engine: WebAssembly.Module, mailbox: Mailbox): Promise<void> {
    const { help } = await instantiate(engine);
    // Serving blocks this worker, so the answer must go first.
    setTimeout(() => serve(mailbox, help));
  },

  async loadReplica(engine: WebAssembly.Module, blueprint: object): Promise<void> {
    const bindings = await instantiate(engine);
    replica?.free();
    replica = undefined;
    replica = new bindings.Replica(blueprint);
  },

  askReplica(question: object): Float32Array {
    if (!replica) throw new Error("This worker has no replica.");
    return replica.answer(question);
  },
};
