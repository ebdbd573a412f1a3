// A step of questions.

import { questionField } from "../fields.js";
import { form, valuesByName } from "../form.js";
import { card, say, show } from "../page.js";

export async function runQuestions(step, session) {
  if (session.state.answered_steps.includes(step.number)) return;
  const fields = step.questions.map(questionField);
  const draft = session.notes.about("draft", `step ${step.number}`);
  const { element, submitted } = form(fields, say(step.isLast ? "finish" : "next"), { draft });
  show(card(say(step.isLast ? "survey_title" : "questions_title"), element));
  await submitted;
  const responses = valuesByName(fields);
  if (step.isLast) session.survey = responses;
  else session.send("responses", { step: step.number, responses }); // not awaited, so that an outage holds nobody up
}
