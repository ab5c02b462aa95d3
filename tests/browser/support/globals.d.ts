// What `installModule` puts in the page. A `folder` is under tests/fixtures, or with a leading "/" under a mount.
import type * as Weightroom from "../../../web/api";
import type { Checkpoint } from "../../../web/api/checkpoint/types";

declare global {
  var wr: typeof Weightroom;
  /** A File whose name is `path`. */
  function fixtureFile(folder: string, path: string): Promise<File>;
  /** The folder's expected.json. */
  function expectedOf<Expected = { files: string[] }>(folder: string): Promise<Expected>;
  /** The `files` that the folder's expected.json lists. */
  function caseFiles(folder: string): Promise<File[]>;
  /** The first checkpoint. Rejects with the problems if there is none. */
  function openOne(files: File[]): Promise<Checkpoint>;
  function openCase(folder: string): Promise<Checkpoint>;
  function floats(checkpoint: Checkpoint, name: string): Promise<Float32Array>;
  function sha256(bytes: Uint8Array | ArrayBuffer): Promise<string>;
  /** How the promise rejects. Rejects itself if the promise resolves. */
  function failureOf(promise: Promise<unknown>): Promise<{ code: string; message: string }>;
}
