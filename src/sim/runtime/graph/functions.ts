import { isDeepStrictEqual } from 'node:util';
import { formatCount } from '../../../base/text.ts';
import type { FunctionDef, FunctionDefLibrary, OpDef_ArgDef } from '../../../schema/generated/messages.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_FUNCTIONS } from '../limits.ts';
import { toDType } from '../ops/attrs.ts';
import type { Arg, Op } from '../ops/op.ts';
import { OPS } from '../ops/table.ts';
import { indexNodes, makePlan, type Plan } from './plan.ts';

/** A FunctionDef. It is checked when first called, since a client also registers functions that it runs elsewhere. */
class GraphFunction {
  private asOp: Op | undefined;
  private planned: Plan | undefined;

  /** `library` is where the names in its body are looked up. */
  constructor(
    readonly name: string,
    readonly def: FunctionDef,
    readonly library: FunctionLibrary,
  ) {}

  /** The function as an op of its own name. */
  get op(): Op {
    const { inputArg, outputArg, isStateful } = this.def.signature!;
    this.asOp ??= {
      summary: 'A function',
      stateful: isStateful,
      runs: 'here',
      inputs: inputArg.map(this.toArg),
      outputs: outputArg.map(this.toArg),
      attrs: [],
      run: ({ inputs, device, env }) => env.callFunction(this.name, inputs, device),
    };
    return this.asOp;
  }

  get plan(): Plan {
    const { nodeDef, ret, controlRet } = this.def;
    const findOp = (name: string) => this.library.findOp(name);
    this.planned ??= makePlan({
      nodes: indexNodes(nodeDef),
      feeds: this.op.inputs.map(({ name }) => name),
      fetches: this.op.outputs.map(({ name }) => {
        if (Object.hasOwn(ret, name)) return ret[name]!;
        throw invalid(`Function ${this.name} does not say what it returns as '${name}'.`);
      }),
      targets: [
        ...Object.values(controlRet),
        ...nodeDef.filter(({ op }) => findOp(op)?.stateful).map(({ name }) => name),
      ],
      findOp,
    });
    return this.planned;
  }

  private readonly toArg = ({ name, type, typeAttr, typeListAttr, numberAttr }: OpDef_ArgDef): Arg => {
    if (typeAttr || typeListAttr || numberAttr) {
      throw invalid(`The simulator runs functions of fixed dtypes only, and '${name}' of ${this.name} has none.`);
    }
    const dtype = toDType(type);
    return { name, type: dtype.name, dtype };
  };
}

/** Functions by name. One that is added twice has to be removed twice. */
export class FunctionLibrary {
  private readonly entries = new Map<string, { readonly fn: GraphFunction; uses: number }>();

  constructor(private readonly outer?: FunctionLibrary) {}

  find(name: string): GraphFunction | undefined {
    return this.entries.get(name)?.fn ?? this.outer?.find(name);
  }

  findOp(name: string): Op | undefined {
    return OPS.get(name) ?? this.find(name)?.op;
  }

  /** `helpers` are functions that only this one calls, and that go when it does. */
  add(def: FunctionDef | null, helpers?: FunctionDefLibrary | null): void {
    const name = def?.signature?.name;
    if (!def || !name) throw invalid('The function has no name.');
    if (OPS.has(name)) throw invalid(`Cannot add function '${name}' because an op with the same name already exists.`);
    const existing = this.entries.get(name);
    if (existing) {
      if (!isDeepStrictEqual(existing.fn.def, def)) {
        throw invalid(`Attempting to add a function with the name: ${name} where another definition has that name.`);
      }
      existing.uses++;
      return;
    }
    if (this.entries.size >= MAX_FUNCTIONS) throw exhausted(`${formatCount(MAX_FUNCTIONS)} functions in a session`);
    const library = helpers?.function.length ? new FunctionLibrary(this).addAll(helpers) : this;
    this.entries.set(name, { fn: new GraphFunction(name, def, library), uses: 1 });
  }

  addAll(library: FunctionDefLibrary | null | undefined): this {
    for (const def of library?.function ?? []) this.add(def);
    return this;
  }

  remove(name: string): void {
    const entry = this.entries.get(name);
    if (!entry) throw invalid(`Tried to remove non-existent function '${name}'.`);
    if (--entry.uses === 0) this.entries.delete(name);
  }
}
