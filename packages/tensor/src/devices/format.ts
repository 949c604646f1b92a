import type { CustomDeviceTensorHandle } from '@haft/backend-custom-device';
import { formatType, isOpaque } from '@haft/core/internal';
import { withHandles } from '../execution/dispatch.js';
import { outsideTrace } from '../execution/state.js';
import type { Tensor } from '../tensor.js';
import { formatTensor } from '../values/to-values.js';

/** The type and value of a tensor on a custom device, in that device's own words if it has any. */
export function formatCustom(x: Tensor): string {
  const type = formatType({ dtype: x.dtype, shape: x.partialShape });
  if (isOpaque(x.dtype)) return type;
  return outsideTrace(() =>
    withHandles('toString', [x], undefined, (_, handles) => {
      const handle = handles[0] as CustomDeviceTensorHandle;
      return handle.data?.summarize ? `${type} ${handle.summarizeValue()}` : formatTensor(handle.resolve());
    }),
  );
}
