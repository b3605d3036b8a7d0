"""All that one server has running: its runs, its trial and the spare worker."""

import threading
from collections.abc import Callable
from contextlib import suppress

from studio.playground import starts
from studio.playground.interpreter import Interpreter
from studio.playground.judges import ActiveJudgeTest
from studio.playground.launch import Launch, prepare_launch, prepare_setup
from studio.playground.protocol import Streamed
from studio.playground.records.labels.policies import Policy
from studio.playground.records.runs import Run
from studio.playground.reviews.releasing import NoRoom, Releases
from studio.playground.running import ActiveRun
from studio.playground.spare import Spare
from studio.playground.trials.rescoring import ActiveRescoring
from studio.playground.trials.rescoring_plan import plan_rescoring
from studio.playground.trials.trial import ActiveOrder, ActiveTrial
from studio.playground.trials.trial_plan import plan_trial
from studio.store.errors import StoreError
from studio.workspace.errors import Conflict, Refused
from studio.workspace.project import Project
from studio.workspace.survey import survey_project
from studio.workspace.watching import Changes

MAX_ACTIVE_RUNS = 4


class Runner:
    def __init__(
        self, project: Project, python: Interpreter | None, publish: Callable[[Changes], None]
    ) -> None:
        self.trial: ActiveTrial | None = None
        self.judge_test: ActiveJudgeTest | None = None
        self.rescoring: ActiveRescoring | None = None
        self.releases = Releases(project, self.release)
        self._project = project
        self._python = python
        self._publish = publish
        self._spare = Spare()
        self._runs: list[ActiveRun] = []
        self._starting = threading.Lock()

    def prepare(self, flow_name: str | None, typed: str) -> Launch:
        # Read afresh: the watcher may not have reported the last edit yet.
        survey = survey_project(self._project)
        flow = survey.flow(flow_name)
        return prepare_launch(self._project, survey.settings, flow, typed, self._python)

    def start(self, launch: Launch) -> str:
        """Return the run's id."""
        recorded, spoke = self._telling(records=True), self._telling(tokens=True)
        with self._starting:
            self._runs = [run for run in self._runs if not run.done]
            if len(self._runs) >= MAX_ACTIVE_RUNS:
                raise NoRoom(f"{MAX_ACTIVE_RUNS} runs are under way. Wait for one, or cancel it.")
            self._runs.append(ActiveRun(self._project, launch, recorded, spoke, self._spare))
        recorded()
        return launch.request.run_id

    def release(self, run: Run) -> None:
        self.start(starts.release(self._project, self.prepare(run.graph, run.input), run))

    def streamed(self, run_id: str) -> list[Streamed]:
        active = (run for run in self._runs if run.id == run_id and not run.done)
        return [message for run in active for message in run.streamed.values()]

    def try_draft(
        self, flow_name: str | None, path: str, draft: str, runs: int, node: str | None
    ) -> None:
        """It takes the place of the last trial."""
        plan = plan_trial(
            self._project, flow_name, path, draft, runs=runs, node=node, python=self._python
        )
        progressed = self._telling(trial=True)
        with self._starting:
            _end(self.trial)
            self.trial = ActiveTrial(plan, progressed, self._spare)
        progressed()

    def test_judges(self, flow_name: str | None) -> None:
        """It takes the place of the last test."""
        survey = survey_project(self._project)
        flow = survey.flow(flow_name)
        setup = prepare_setup(self._project, survey.settings, flow, self._python)
        progressed = self._telling(trial=True, records=True)
        with self._starting:
            _end(self.judge_test)
            self.judge_test = ActiveJudgeTest(self._project, flow, setup, progressed, self._spare)
        progressed()

    def rescore(self, policy: Policy) -> None:
        """One at a time: its judge's calls cost too much to be thrown away for the next."""
        plan = plan_rescoring(self._project, survey_project(self._project), policy, self._python)
        progressed = self._telling(records=True)
        with self._starting:
            if self.rescoring and not self.rescoring.ended:
                raise Conflict("Labelled answers are being scored. Wait for that, or cancel it.")
            self.rescoring = ActiveRescoring(self._project, plan, progressed, self._spare)
        progressed()

    def stop(self) -> None:
        self.releases.stop()
        self._spare.close()
        _end(self.trial)
        _end(self.judge_test)
        _end(self.rescoring)
        for run in self._runs:
            with suppress(Refused, StoreError):
                run.cancel()
                run.wait()

    def _telling(self, **what: bool) -> Callable[[], None]:
        return lambda: self._publish(Changes(frozenset(), **what))


def _end(order: ActiveOrder | None) -> None:
    if order:
        order.cancel()
        order.wait()
