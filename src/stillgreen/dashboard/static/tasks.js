// Plans and tasks. A task is shown as `task show` has it, which is known only for the present.

const STEP_WORDS = { open: "pending", done: "completed", skipped: "skipped" };

function planPanel({ plan }) {
  if (!plan.length) return placeholder();
  const done = plan.filter((step) => step.status === "completed").length;
  return panel("Plan", `${done} of ${plan.length} done`, planSteps(plan));
}

function taskPanels({ tasks, moment, at, last, run }) {
  if (tasks && at === last) return h("div", tasks.map((task) => taskPanel(task, Boolean(run))));
  const recorded = (task) => panel("Task", "as it was recorded; its checks are not judged", planSteps(task.steps));
  return h("div", moment.tasks.map(recorded));
}

function taskPanel(task, isOnItsOwnPage) {
  const blockers = task.blockers.map((text) => h("p", chip("blocked"), " ", text));
  const notes = task.notes.map((text) => h("p.note", `Note: ${text}`));
  return panel(
    "Task",
    `${task.done} of ${task.total} done · ${task.owner}`,
    !isOnItsOwnPage && h("p", h("a", { href: `#/run/${task.key}` }, task.goal || "Its page")),
    blockers,
    h("ul.rows.steps", task.steps.map(taskStep)),
    isOnItsOwnPage && notes,
  );
}

function taskStep({ text, check, status, stale, waived, milestone }) {
  const trust = milestone?.trust === "observed" ? "its check was seen to pass" : "on the agent's word";
  const details = h(
    "div",
    text,
    check && note(prose(` needs \`${check}\``)),
    milestone && h("div.note", `${milestone.summary} (${trust})`),
    waived && h("div.note", `Waived: ${waived}`),
    stale && h("div.warning", prose(stale)),
  );
  return h("li", chip(stale ? "stale" : STEP_WORDS[status]), details);
}
