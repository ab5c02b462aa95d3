export { library, type SaveOptions } from "../library";
export { safeFileName } from "../library/file-name";
export { newId } from "../library/id";
export { isSamePlace, unusedName } from "../library/lineage";
export type * from "../library/types";
export { average, compare, difference, differingPrefixes, merge, open, previewMerge, timeline } from "./checkpoint";
export type * from "./checkpoint/types";
export { type Failure, toFailure, WeightroomError } from "./errors";
export * from "./trainer";
