import { isDeepStrictEqual } from 'node:util';
import { formatCount } from '../../../base/text.ts';
import type { FunctionDef, FunctionDefLibrary, OpDef_ArgDef } from '../../../schema/generated/messages.ts';
import type { Tensor } from '../../../tensor/core/tensor.ts';
import { exhausted, invalid } from '../errors.ts';
import { MAX_FUNCTIONS } from '../limits.ts';
import { toDType } from '../ops/attrs.ts';
import { checkInputs, unknownOp } from '../ops/kernel.ts';
import type { Arg, Op } from '../ops/op.ts';
import { OPS } from '../ops/table.ts';
import { Program } from './program.ts';
import { indexNodes, type Node } from './subgraph.ts';

/** A FunctionDef. It is checked when first called, since a client also registers functions that it runs elsewhere. */
export class GraphFunction {
  private asOp: Op | undefined;
  private body: Program | undefined;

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
      run: (site) => site.env.callFunction(this, site.inputs, site),
    };
    return this.asOp;
  }

  get program(): Program {
    if (this.body) return this.body;
    const { nodeDef, ret, controlRet } = this.def;
    const feeds = this.op.inputs.map(({ name }) => name);
    const fetches = this.op.outputs.map(({ name }) => {
      if (Object.hasOwn(ret, name)) return ret[name]!;
      throw invalid(`Function ${this.name} does not say what it returns as '${name}'.`);
    });
    const withEffects = nodeDef.filter(({ op }) => this.library.findOp(op)?.stateful).map(({ name }) => name);
    const targets = [...Object.values(controlRet), ...withEffects];
    this.body = new Program({ nodes: indexNodes(nodeDef), feeds, fetches, targets }, this.library);
    return this.body;
  }

  checkArguments(inputs: readonly Tensor[]): void {
    const { name, op } = this;
    let fits = inputs.length === op.inputs.length;
    for (let position = 0; fits && position < inputs.length; position++) {
      fits = inputs[position]!.dtype === op.inputs[position]!.dtype;
    }
    if (!fits) checkInputs({ name, op, attrs: {} }, inputs);
  }

  /** Its own definition, and then those of all the functions that it may call. */
  withCallees(): FunctionDef[] {
    const reached = new Set<GraphFunction>([this]);
    for (const { def, library } of reached) {
      for (const callee of def.nodeDef.flatMap((node) => library.calledBy(node))) reached.add(callee);
    }
    return [...reached].map(({ def }) => def);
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

  get(name: string): GraphFunction {
    const fn = this.find(name);
    if (!fn) throw unknownOp(name, `Function ${name} is not defined`);
    return fn;
  }

  /** The function that a node is, or those that its attrs name. */
  calledBy({ op, attr }: Pick<Node, 'op' | 'attr'>): GraphFunction[] {
    const itself = this.find(op);
    if (itself) return [itself];
    return Object.entries(attr)
      .flatMap(([name, { func, list }]) => (name.startsWith('_') ? [] : (func ?? list?.func ?? [])))
      .flatMap(({ name }) => this.find(name) ?? []);
  }

  /** A library of more functions, whose names hide those here. */
  nested(functions: FunctionDefLibrary): FunctionLibrary {
    return new FunctionLibrary(this).addAll(functions);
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
    const library = helpers?.function.length ? this.nested(helpers) : this;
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
