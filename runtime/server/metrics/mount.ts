import type { Measurement } from "../../core/meter.js";
import type { TaskService } from "../../tasks/service.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { identifyStaff } from "../auth/authenticate.js";
import { isLoopback } from "../http/address.js";
import type { RoutedExchange, ServerEndpoint } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { getRoute, type RouteMatcher } from "../http/routes.js";
import type { MetricsOptions } from "../options.js";
import type { ServerSettings } from "../settings.js";

async function admit(exchange: RoutedExchange, { auth }: MetricsOptions): Promise<void> {
  if (auth) await identifyStaff(exchange, auth);
  else if (auth === undefined && !isLoopback(exchange.mount.localAddress)) {
    throw new HttpRefusal("FORBIDDEN", 'Metrics are served only on loopback, unless "metrics.auth" is set.');
  }
}

/** Serves `GET /metrics`, and counts from now until `close`. The library is loaded only by a server that has this. */
export function openMetrics(
  toolkit: ToolSet,
  options: MetricsOptions,
  settings: ServerSettings,
  tasks: TaskService | undefined,
): { routes: RouteMatcher; close(): void } {
  const loading = import("./registry.js").then(({ MetricsRegistry }) => new MetricsRegistry(toolkit, tasks));
  const record = (measured: Measurement) =>
    void loading.then((registry) => registry.record(measured)).catch(settings.report);
  settings.meter.listen(record);
  const endpoint: ServerEndpoint = {
    public: true,
    async answer(exchange) {
      await admit(exchange, options);
      const { text, contentType } = await (await loading).scrape();
      exchange.response.writeHead(200, { "content-type": contentType, "cache-control": "no-store" }).end(text);
    },
  };
  return { routes: getRoute(["/metrics"], endpoint), close: toolkit.meter.listen(record) };
}
