// Compiles an engine with fused multiply-adds where the browser has them. crate/bindgen/src/fusing.rs prepares it.

/** Where each multiplication and its addition start and end in the module's bytes. */
export type FusableSites = [start: number, end: number][];

const F32X4_RELAXED_MADD = [0xfd, 0x85, 0x02];
const NOP = 0x01;

export function compileFused(wasm: Uint8Array<ArrayBuffer>, sites: FusableSites): Promise<WebAssembly.Module> {
  const fused = wasm.slice();
  for (const [start, end] of sites) {
    fused.fill(NOP, start, end);
    fused.set(F32X4_RELAXED_MADD, start);
  }
  return WebAssembly.compile(WebAssembly.validate(fused) ? fused : wasm);
}
