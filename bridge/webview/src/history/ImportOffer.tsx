import { Import } from "lucide-react";
import { useState } from "react";
import { translate, useTranslate } from "../i18n";
import type { Settings } from "../protocol.generated";
import { request } from "../session/requests";
import { attempt, confirm, toast } from "../state/feedback";
import { useStore } from "../state/store";
import { Button } from "../ui/buttons";
import { Callout } from "../ui/Callout";

async function importHistory() {
  const { conversations, problems, notes = [] } = await request({ type: "importHistory" });
  await request({ type: "getSettings" });
  const title = translate("imported", { n: conversations });
  if (problems.length + notes.length === 0) return toast({ text: title });
  await confirm({
    title,
    text: problems.length > 0 ? translate("importProblems") : "",
    paths: problems,
    notes: notes.map(({ code, value }) =>
      translate(`importNote.${code}`, {
        value: code === "mode" ? translate(`mode.${value as Settings["mode"]}`) : value,
      }),
    ),
  });
}

export function ImportOffer() {
  const t = useTranslate();
  const n = useStore((state) => state.runtime?.importable);
  const [working, setWorking] = useState(false);
  if (!n) return null;
  function start() {
    setWorking(true);
    attempt(importHistory().finally(() => setWorking(false)));
  }
  return (
    <Callout icon={working ? undefined : Import}>
      {t("importOffer", { n })}
      <div className="buttons">
        <Button disabled={working} onClick={start}>
          {t("import")}
        </Button>
      </div>
    </Callout>
  );
}
