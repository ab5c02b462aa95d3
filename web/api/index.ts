export { library, type SaveOptions } from "../library";
export type * from "../library/types";
export type * from "./checkpoint/types";
export { WeightroomError } from "./errors";
export * from "./trainer";
