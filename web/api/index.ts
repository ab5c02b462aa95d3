export { WeightroomError } from "./errors";
