// Small checkpoints, written by the real frameworks, each of which answers a question that people come with.
import { WeightroomError } from "../../api";
import { attempt, type IconName, toast } from "../kit";
import { startMerge } from "../merge/parts";
import { closeCard, type OpenCheckpoint, opened, openFiles, showOpen } from "../state";
import { trainFrom } from "../train";

const URLS = import.meta.glob<string>("./files/*", { query: "?url", import: "default", eager: true });

export interface Sample {
  question: string;
  about: string;
  icon: IconName;
  /** The files are those whose names start so. */
  stems: string[];
  /** What to try. */
  hint: string;
  /** Where to go from the Variables tab. */
  next?: (cards: OpenCheckpoint[]) => unknown;
}

const train = ([card]: OpenCheckpoint[]) => card && trainFrom(card.original);

export const SAMPLES: Sample[] = [
  {
    question: "How do I copy a trained model?",
    about: "A PyTorch digit reader, to duplicate and train on while the original stays as it is.",
    icon: "copy",
    stems: ["cnn"],
    hint: "Press Duplicate. The copy scores the same, and training one never moves the other.",
    next: train,
  },
  {
    question: "How do I add a layer, and train only that layer?",
    about: "The same model, with its layers laid out to edit and freeze.",
    icon: "layers",
    stems: ["cnn"],
    hint: "Add a layer to the stack, then choose to train only the new layers.",
    next: train,
  },
  {
    question: "How do I save and restore just some variables?",
    about: "A TensorFlow 2 checkpoint of 110 variables, to tick a few and export them.",
    icon: "check",
    stems: ["ckpt-1"],
    hint: "Tick the variables you want and press Export. The dialog gives the Python that restores just those.",
  },
  {
    question: "What are b1/Adam and b1/Adam_1, and how do I drop them?",
    about: "A TensorFlow 1 checkpoint that holds three copies of every weight.",
    icon: "strip",
    stems: ["my_nn_model"],
    hint: "Click an Adam row to read what it is for. Then strip the optimizer state, and export what is left.",
  },
  {
    question: "How do I restore two checkpoints into one model?",
    about: "Two checkpoints with some names in common, to merge into one.",
    icon: "merge",
    stems: ["W1", "W2"],
    hint: "Settle each collision, then export one checkpoint that restores both.",
    next: startMerge,
  },
];

async function fetchFiles({ stems }: Sample, signal: AbortSignal): Promise<File[]> {
  const all = Object.entries(URLS).map(([path, url]) => ({ name: path.replace("./files/", ""), url }));
  const wanted = all.filter(({ name }) => stems.some((stem) => name.startsWith(`${stem}.`)));
  return Promise.all(
    wanted.map(async ({ name, url }) => {
      const response = await fetch(url, { signal }).catch(() => undefined);
      if (response?.ok) return new File([await response.blob()], name);
      throw new WeightroomError(
        signal.aborted ? "cancelled" : "download-failed",
        "The sample could not be downloaded. Check the connection and try again.",
      );
    }),
  );
}

/** Tells the cards of a sample, which give way when it is opened again. */
const stemsOf = new WeakMap<OpenCheckpoint, string>();

/** The second click of a double click finds its sample here. */
const beingOpened = new Set<Sample>();

export async function openSample(sample: Sample): Promise<void> {
  if (beingOpened.has(sample)) return;
  beingOpened.add(sample);
  try {
    await fetchAndShow(sample);
  } finally {
    beingOpened.delete(sample);
  }
}

async function fetchAndShow(sample: Sample): Promise<void> {
  const files = await attempt("Fetching the sample", ({ signal }) => fetchFiles(sample, signal));
  if (!files) return;
  opened.value.filter((old) => stemsOf.get(old) === String(sample.stems) && !old.canUndo.value).forEach(closeCard);
  const cards = await openFiles(files);
  for (const card of cards) stemsOf.set(card, String(sample.stems));
  if (!cards[0]) return;
  if (!sample.next) {
    cards[0].hint.value = sample.hint;
    showOpen(cards[0]);
    return;
  }
  await sample.next(cards);
  toast(sample.hint, { tone: "info" });
}
