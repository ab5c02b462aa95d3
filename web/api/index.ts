export { WeightroomError } from "./errors";
export type * from "../library/types";
export type * from "./checkpoint/types";
