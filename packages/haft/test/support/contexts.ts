import { createContext } from 'haft';

export const cpu = createContext({ device: 'cpu' });
export const reference = createContext({ device: 'reference' });

export const contextsUnderTest = [
  { name: 'cpu', context: cpu },
  { name: 'reference', context: reference },
];
