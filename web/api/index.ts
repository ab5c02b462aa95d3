export { library, type SaveOptions } from "../library";
export type * from "../library/types";
export { average, compare, difference, differingPrefixes, merge, open, previewMerge, timeline } from "./checkpoint";
export type * from "./checkpoint/types";
export { WeightroomError } from "./errors";
export * from "./trainer";
