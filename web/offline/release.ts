/** The files of one build, as paths from the site's root. */
export interface Release {
  id: string;
  /** The script that index.html loads. */
  pageScript: string;
  /** Stored on the first visit. */
  shell: string[];
  /** Stored when first fetched: the trainer's engines and MNIST. */
  onDemand: string[];
}
