"""The scripted lead, which also opens the story and ends it."""

from flybridge.model.task import Task
from flybridge.model.wording import task_numbers
from flybridge_tui.demo.actor import Actor


class Lead(Actor):
    _workflow_id = 0
    _has_reminded = False

    def live(self) -> None:
        story, call = self.stage.story, self.voice.call
        plan = [{"step": step, "goal": goal} for step, goal in story.plan.items()]
        started = call("start_workflow", name=story.workflow, description=story.goal, plan=plan, mode="collaboration")
        self._workflow_id = started.body["workflow_id"]
        call("analyze_task", summary=story.goal, initial_concept=story.analysis)
        call("split_tasks", tasks=[job.task.model_dump(exclude_none=True) for job in story.jobs])
        for member in story.team:
            self.spawn(member)
        self.stage.opened.set()
        super().live()

    def idle(self) -> None:
        super().idle()
        board = self.stage.store.read()
        if board.workflow(self._workflow_id).result:
            return
        left = [task for task in board.tasks(workflow_id=self._workflow_id) if task.open]
        if not left:
            ending = self.stage.story.ending
            if not self.voice.call("complete_workflow", workflow_id=self._workflow_id, summary=ending).refusal:
                self.voice.tell_the_person(f"{ending} That ends the script. Add a task or write to us, or quit with q.")
        elif all(map(_is_up_to_the_person, left)) and not self._has_reminded:
            self._has_reminded = True
            numbers = task_numbers(task.id for task in left)
            self.voice.tell_the_person(f"Our part is done. What is left is yours to decide: {numbers}.")


def _is_up_to_the_person(task: Task) -> bool:
    return task.awaits_merge or task.reviewer == "human" or task.status in ("blocked", "failed")
