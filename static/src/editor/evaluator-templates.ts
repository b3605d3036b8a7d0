// The snippets that "New evaluator" writes, in the names that the policy has for things.

export type Kind = "function" | "judged" | "rubric" | "groundedness";

export interface Names {
  name: string;
  names: Record<string, string | undefined>;
}

const TEMPLATES: Record<Kind, (start: Names) => string[]> = {
  // Until its body is written it evaluates nothing, which is neither a pass nor a failure.
  function: ({ name, names }) => [
    `@${names.evaluator}("#{1:${name}}", threshold=#{2:0.5})`,
    `def #{1:${name}}(context: ${names.EvaluationContext}) -> float | None:`,
    `\t"""#{3:A score from 0.0 to 1.0, or None when there is nothing to evaluate.}"""`,
    "\t#{4:return None}",
  ],
  judged: ({ name, names }) => [
    `@${names.evaluator}("#{1:${name}}", threshold=#{2:0.5}, judge_llm=${names.judge_llm})`,
    `async def #{1:${name}}(`,
    `\tcontext: ${names.EvaluationContext}, *, judge: ${names.EvaluationJudge}`,
    `) -> ${names.EvaluationResult}:`,
    "\treturn await judge.score(",
    `\t\tcriteria="#{3:The answer gives what was asked for.}",`,
    `\t\tinput={"question": context.input_text, "answer": context.output_text},`,
    "\t)",
  ],
  rubric: ({ name, names }) => [
    `#{1:${name}} = ${names.RubricEvaluator}(`,
    `\tname="#{1:${name}}",`,
    "\trubric={",
    `\t\t"#{2:relevant}": "#{3:The answer gives what was asked for.}",`,
    `\t\t"#{4:readable}": "#{5:A newcomer could follow the answer.}",`,
    "\t},",
    `\tjudge_llm=${names.judge_llm},`,
    "\tthreshold=#{6:0.8},",
    ")",
  ],
  groundedness: ({ name, names }) => [
    `def #{1:${name}}_evidence(context: ${names.EvaluationContext}) -> list[str]:`,
    `\t"""The texts that the answer may rely on. With none, it isn't evaluated."""`,
    `\treturn #{2:list(context.input.get("documents") or ())}`,
    "",
    "",
    `#{1:${name}} = ${names.GroundednessEvaluator}(`,
    `\tname="#{1:${name}}",`,
    `\tevidence=#{1:${name}}_evidence,`,
    `\tjudge_llm=${names.judge_llm},`,
    "\tthreshold=#{3:0.8},",
    ")",
  ],
};

export function template(kind: Kind, start: Names): string {
  const { LLMConfig, judge_llm } = start.names;
  const judge = `${judge_llm} = ${LLMConfig}.from_env("JUDGE", temperature=0.0)`;
  return [...(LLMConfig ? [judge, "", ""] : []), ...TEMPLATES[kind](start), ""].join("\n");
}
