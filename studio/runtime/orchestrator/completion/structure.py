"""What is wrong with a completion that no judge is needed to see, or may excuse."""

from studio.runtime.orchestrator.completion.gate import CompletionGate
from studio.runtime.orchestrator.state import Execution, Fault


def faults_in(execution: Execution, gate: CompletionGate) -> tuple[Fault, ...]:
    faults = []
    if not execution.candidate:
        faults.append(Fault("empty_turn", "The answer is empty."))
    for name in gate.required_actions:
        calls = [each for each in execution.observations if each.call and each.call.name == name]
        if any(each.result is not None for each in calls):
            continue
        if any(each.is_in_doubt for each in calls):
            said = f"{name} is required. It failed, and may have taken effect all the same."
            faults.append(Fault("model_action_required", said, is_repairable=False))
        else:
            faults.append(Fault("model_action_required", f"Call {name} before you answer."))
    return tuple(faults)
