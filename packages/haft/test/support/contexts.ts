import { referenceDevice } from '@haft/compiler/internal';
import { createContext } from 'haft';

export const cpu = createContext({ device: 'cpu' });
export const reference = createContext({ device: 'reference' });

export const contextsUnderTest = [
  { name: 'cpu', context: cpu },
  { name: 'reference', context: reference },
];

/** A context on the reference device that reports each program that it compiles, and each run of one. */
export function observedContext({ onCompile = () => {}, onRun = () => {} }) {
  const device = {
    type: referenceDevice.type,
    supports: () => true,
    upload: (value) => referenceDevice.upload(value),
    download: (buffer, type) => referenceDevice.download(buffer, type),
    // The reference device counts these buffers itself.
    memory: () => ({ tensors: 0, bytes: 0 }),
    compile(program) {
      onCompile(program);
      const executable = referenceDevice.compile(program);
      const run = (inputs) => {
        onRun();
        return executable.run(inputs);
      };
      return { run, dispose: () => executable.dispose() };
    },
  };
  return createContext({ device });
}
