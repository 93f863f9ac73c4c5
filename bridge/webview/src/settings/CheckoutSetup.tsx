import { useTranslate } from "../i18n";
import type { SettingsState } from "../protocol.generated";
import { Input } from "./fields";

/** A folder whose name is not UTF-8 has no path that the settings could hold. */
function pathOf(uri: string): string | undefined {
  try {
    const { host, pathname } = new URL(uri);
    const path = decodeURIComponent(pathname);
    return host ? `//${host}${path}` : path.replace(/^\/(?=[a-z]:)/i, "");
  } catch {
    return undefined;
  }
}

/** The set-up command of this workspace, and each other one that is saved. */
export function CheckoutSetup({ runtime: { settings, workspace } }: { runtime: SettingsState }) {
  const t = useTranslate();
  const saved = settings.checkoutSetup;
  const here = workspace.folders.filter(({ scheme }) => scheme === "file").slice(0, 1);
  const paths = new Set([...here.flatMap(({ uri }) => pathOf(uri) ?? []), ...Object.keys(saved)]);
  const withCommand = (path: string, line: unknown) =>
    Object.fromEntries(Object.entries({ ...saved, [path]: line }).filter(([, each]) => each));
  return [...paths].map((path, index) => (
    <Input
      key={path}
      name="checkoutSetup"
      label={t("checkoutSetup", { path })}
      hint={index === 0 ? t("checkoutSetupHint") : undefined}
      value={saved[path]}
      whole={(line) => withCommand(path, line)}
    />
  ));
}
