import type { TensorJson } from '../api-types.ts';
import { capture } from '../base/out.ts';
import type { Tensor } from '../tensor/core/tensor.ts';
import { writeTensorJson } from '../tensor/formats/json/write-json.ts';

/** What the commands print, as an object. */
export function tensorJson(tensor: Tensor): TensorJson {
  return JSON.parse(capture((sink) => writeTensorJson(tensor, sink)));
}
