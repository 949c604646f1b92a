import { Adam, Dense, loadSavedModel, type Tensor, tensor } from 'haft';
import { checkDevice, type Device } from 'haft/device-kit';

const counts = tensor([1n, 2n], { dtype: 'int64' });
export const total: bigint = counts.sum().item();
// @ts-expect-error It would pass if the types had not resolved.
export const wrong: string = counts.sum().item();

export const parts = [new Dense(2, 1), new Adam({ learningRate: 0.1 })];
export const check = (device: Device) => checkDevice(device);

export async function classify(image: Tensor): Promise<Record<string, Tensor>> {
  return (await loadSavedModel('model')).run({ image });
}
