export { library, type SaveOptions } from "../library";
export type * from "../library/types";
export { compare, merge, open, previewMerge } from "./checkpoint";
export type * from "./checkpoint/types";
export { WeightroomError } from "./errors";
export * from "./trainer";
