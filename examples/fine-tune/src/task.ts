import { type PartialShape, randomNormal, randomUniform, readNpy, scope, type Tensor } from 'haft';

export type Examples = {
  readonly inputs: Tensor;
  /** Each example's class. */
  readonly labels: Tensor;
};

const MADE_UP_EXAMPLES = 512;

export async function readExamples(inputsFile: string, labelsFile: string): Promise<Examples> {
  return { inputs: await readNpy(inputsFile), labels: await readNpy(labelsFile) };
}

/** A task that the model has never seen: each class is a random pattern under noise. */
export function makeUpExamples(inputShape: PartialShape, classes: number | null | undefined): Examples {
  const sizes = inputShape?.slice(1);
  if (!classes || !sizes?.every((size) => size !== null)) {
    throw new Error(
      'This model leaves some sizes open, so no examples can be made up for it. Pass --inputs and --labels.',
    );
  }
  return scope(() => {
    const labels = randomUniform([MADE_UP_EXAMPLES], { dtype: 'int32', max: classes });
    const noise = randomNormal([MADE_UP_EXAMPLES, ...sizes], { stddev: 0.2 });
    return {
      inputs: randomUniform([classes, ...sizes])
        .gather(labels)
        .add(noise),
      labels,
    };
  });
}
