// There is one Evaluate tab, so its panels share one widget and one line to the server.

import { serverCalls } from "../calls.js";

export const tab = {}; // the widget, from the moment that it is mounted
export const { notice, tell, complain, withdraw, ask, command, lookUp, overtake, sendFile } = serverCalls(tab);
