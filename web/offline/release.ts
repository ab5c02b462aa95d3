/** The files of one build, as paths from the site's root. */
export interface Release {
  id: string;
  /** The script that index.html loads. */
  pageScript: string;
  /** The viewer, stored at once. */
  shell: string[];
  /** Stored a little later, or when training starts: the Train tab, backups and the larger samples. */
  extras: string[];
  /** Stored when first fetched: the trainer's engines, MNIST and the worker for links. */
  onDemand: string[];
}

/** What a page tells the service workers. */
export interface Greeting {
  /** The URL of the script that it runs, which tells its release. */
  pageScript: string;
  wantsExtras: boolean;
}
