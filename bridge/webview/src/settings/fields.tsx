import { useId, useState, type ComponentProps, type ReactNode } from "react";
import { useLanguage } from "../i18n";
import { explain } from "../i18n/errors";
import type { Settings } from "../protocol.generated";
import { Refused, request } from "../session/requests";
import { describe } from "../state/feedback";
import { editingKeys } from "../ui/keys";
import type { Option } from "./options";

interface Common {
  name: keyof Settings;
  label: string;
  hint?: string;
  /** For a control of one part of a setting: gives the setting with that part changed. */
  whole?: (part: unknown) => unknown;
}

/** Saves one setting, and lays out its control with the runtime's refusal, if there is one. */
function useSetting({ name, label, hint, whole = (value) => value }: Common) {
  const id = useId();
  const language = useLanguage();
  const [failure, setFailure] = useState<unknown>();
  // Worded as it is drawn, since the language is chosen on this very screen.
  const error = failure instanceof Refused ? explain(failure.failure, language) : failure ? describe(failure) : "";
  return {
    control: { id, "aria-describedby": `${id}-note`, "aria-invalid": !!error },
    async save(value: unknown): Promise<boolean> {
      const refusal = await request({ type: "updateSettings", changes: { [name]: whole(value) } }).then(
        () => undefined,
        (error: unknown) => error,
      );
      setFailure(refusal);
      return !refusal;
    },
    layOut: (control: ReactNode) => (
      <div className="setting">
        <label htmlFor={id}>{label}</label>
        {control}
        <p id={`${id}-note`} role={error ? "alert" : undefined} className={`small prose ${error ? "danger" : "muted"}`}>
          {error || hint}
        </p>
      </div>
    ),
  };
}

export function Select({ value, options, ...common }: Common & { value: string; options: Option[] }) {
  const setting = useSetting({ hint: options.find((option) => option.value === value)?.hint, ...common });
  return setting.layOut(
    <select
      className="field"
      value={value}
      onChange={(event) => void setting.save(event.target.value)}
      {...setting.control}
    >
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>,
  );
}

export function Toggle({ value, ...common }: Common & { value: boolean }) {
  const setting = useSetting(common);
  return setting.layOut(
    <input type="checkbox" checked={value} onChange={() => void setting.save(!value)} {...setting.control} />,
  );
}

type InputProps = Common &
  Pick<ComponentProps<"input">, "placeholder"> & { value?: string | number; numeric?: boolean };

/** Saved on Enter or on leaving it. Emptied, it restores the default. */
export function Input({ value, numeric, placeholder, ...common }: InputProps) {
  const setting = useSetting(common);
  const [typed, setTyped] = useState<string>();
  async function commit() {
    if (typed === undefined) return;
    const text = typed.trim();
    // What is not a number goes as text, to be refused with a reason. `NaN` would travel as `null`, and lift a limit.
    const parsed = numeric && Number.isFinite(Number(text)) ? Number(text) : text;
    const saved = await setting.save(text === "" ? null : parsed);
    // What was typed while the save was on its way stays.
    if (saved) setTyped((now) => (now === typed ? undefined : now));
  }
  return setting.layOut(
    <input
      className="field"
      inputMode={numeric ? "decimal" : "url"}
      spellCheck={false}
      placeholder={placeholder}
      value={typed ?? value ?? ""}
      onChange={(event) => setTyped(event.target.value)}
      onBlur={() => void commit()}
      onKeyDown={editingKeys(() => void commit())}
      {...setting.control}
    />,
  );
}
