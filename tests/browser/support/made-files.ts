// Small files made on the spot, in the shape that a file picker takes.
export interface Tensor {
  shape: number[];
  values: ArrayLike<number>;
}

export function madeFile(name: string, contents: string | Uint8Array) {
  return { name, mimeType: "application/octet-stream", buffer: Buffer.from(contents) };
}

/** All f32. */
export function safetensorsFile(name: string, tensors: [string, Tensor][], metadata: Record<string, string> = {}) {
  let offset = 0;
  const entries = tensors.map(([key, { shape, values }]) => {
    const start = offset;
    offset += values.length * 4;
    return [key, { dtype: "F32", shape, data_offsets: [start, offset] }];
  });
  const header = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);
  const data = tensors.map(([, { values }]) => Buffer.from(Float32Array.from(values).buffer));
  return madeFile(name, Buffer.concat([length, header, ...data]));
}

export const vector = (...values: number[]): Tensor => ({ shape: [values.length], values });
