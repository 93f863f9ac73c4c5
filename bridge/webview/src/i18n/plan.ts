import type { Phrases } from "./phrases";

export const PLAN = {
  startPlan: ["Start the work", "Empezar el trabajo", "开始执行"],
  startPlanMode: ["Switches to {mode}", "Cambia a {mode}", "将切换到“{mode}”"],
  startPlanPrompt: ["Carry out the plan.", "Lleva a cabo el plan.", "请按计划执行。"],
} as const satisfies Phrases;
