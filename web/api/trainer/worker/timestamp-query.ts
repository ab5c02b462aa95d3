// burn-wgpu panics on an adapter without the feature timestamp-query, although it uses it only to profile, which is never
// asked for here. So every adapter claims to have it, and no device is asked for it. Delete this when burn-wgpu does
// without it.

const FEATURE = "timestamp-query";

export function doWithoutTimestampQuery(): void {
  const { gpu } = navigator;
  if (!gpu) return;
  const requestAdapter = gpu.requestAdapter.bind(gpu);
  gpu.requestAdapter = async (options) => {
    const adapter = await requestAdapter(options);
    if (!adapter) return adapter;
    Object.defineProperty(adapter, "features", { value: new Set([...adapter.features, FEATURE]) });
    const requestDevice = adapter.requestDevice.bind(adapter);
    adapter.requestDevice = (wanted = {}) => {
      const requiredFeatures = [...(wanted.requiredFeatures ?? [])].filter((feature) => feature !== FEATURE);
      return requestDevice({ ...wanted, requiredFeatures });
    };
    return adapter;
  };
}
