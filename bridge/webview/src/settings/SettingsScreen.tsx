import { useTranslate } from "../i18n";
import { useWhyNotIsolated } from "../merging/Isolate";
import { MAX_CONCURRENT, type SettingsState } from "../protocol.generated";
import { useStore } from "../state/store";
import { Screen } from "../ui/Screen";
import { CheckoutSetup } from "./CheckoutSetup";
import { Input, Select, Toggle } from "./fields";
import { KeyForm } from "./KeyForm";
import { optionsFor } from "./options";
import { Rules } from "./Rules";

const LANGUAGES = [
  { value: "en", label: "English" },
  { value: "es", label: "Español" },
  { value: "zh", label: "中文" },
];

function Sections({ runtime }: { runtime: SettingsState }) {
  const t = useTranslate();
  const { settings } = runtime;
  const whyNot = useWhyNotIsolated(!!settings.isolated);
  return (
    <>
      <section className="settings stack">
        <h2>{t("section.connection")}</h2>
        <KeyForm />
        <Input name="baseUrl" label={t("baseUrl")} hint={t("baseUrlHint")} value={settings.baseUrl} />
      </section>
      <section className="settings stack">
        <h2>{t("section.defaults")}</h2>
        <p className="small muted">{t("defaultsHint")}</p>
        {(["model", "effort", "mode"] as const).map((name) => (
          <Select
            key={name}
            name={name}
            label={t(name)}
            value={settings[name]}
            options={optionsFor(name, settings[name], runtime, t)}
          />
        ))}
        <Select
          name="sandbox"
          label={t("sandbox")}
          hint={t("sandboxHint")}
          value={settings.sandbox}
          options={(["auto", "on", "off"] as const).map((value) => ({ value, label: t(`sandbox.${value}`) }))}
        />
        <Toggle
          name="isolated"
          label={t("isolateByDefault")}
          hint={whyNot ?? t("isolateByDefaultHint")}
          value={!!settings.isolated}
        />
        <CheckoutSetup runtime={runtime} />
        <Toggle name="autoContext" label={t("autoContext")} hint={t("autoContextHint")} value={settings.autoContext} />
      </section>
      <section className="settings stack">
        <h2>{t("section.limits")}</h2>
        <Input
          numeric
          name="maxConcurrent"
          label={t("maxConcurrent")}
          hint={t("maxConcurrentHint", { most: MAX_CONCURRENT })}
          value={settings.maxConcurrent}
        />
        <Input
          numeric
          name="spendingLimitUsd"
          label={t("spendingLimit")}
          hint={t("spendingLimitHint")}
          placeholder={t("noLimit")}
          value={settings.spendingLimitUsd}
        />
        <Input
          numeric
          name="outputReserve"
          label={t("outputReserve")}
          hint={t("outputReserveHint")}
          placeholder={t("automatic")}
          value={settings.outputReserve}
        />
        <Input
          numeric
          name="checkoutsMaxGb"
          label={t("checkoutsMax")}
          hint={t("checkoutsMaxHint")}
          value={settings.checkoutsMaxGb}
        />
      </section>
      <section className="settings stack">
        <h2>{t("section.tools")}</h2>
        <Select
          name="searchEngine"
          label={t("searchEngine")}
          value={settings.searchEngine}
          options={[
            { value: "searxng", label: "SearXNG" },
            { value: "deepseek", label: "DeepSeek" },
            { value: "off", label: t("off") },
          ]}
        />
        {settings.searchEngine === "searxng" && (
          <Input name="searxngUrl" label={t("searxngUrl")} value={settings.searxngUrl} />
        )}
        <div className="setting">
          <strong>{t("mcpServers")}</strong>
          <p className="small muted">{t("mcpHint")}</p>
        </div>
      </section>
      <Rules />
      <section className="settings stack">
        <h2>{t("section.appearance")}</h2>
        <Select
          name="language"
          label={t("language")}
          value={settings.language}
          options={[{ value: "auto", label: t("automatic") }, ...LANGUAGES]}
        />
      </section>
    </>
  );
}

export function SettingsScreen() {
  const t = useTranslate();
  const runtime = useStore((state) => state.runtime);
  return <Screen title={t("settings")}>{runtime && <Sections runtime={runtime} />}</Screen>;
}
