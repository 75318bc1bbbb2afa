// The host loads this file. The scripts that it shares with the review page come from our own route.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

/** @type {typeof import("../carecom_core/web/static/graph.js")} */
const { extension } = await import(api.fileURL("/carecom/static/graph.js"));

app.registerExtension(extension(app, api));
