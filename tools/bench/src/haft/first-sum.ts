import { tensor } from 'haft';

console.log(String(tensor([1, 2, 3]).sum().item()));
