// The plugin of parallax, which passes opencode's tool calls through Shield.
import { spawn } from "node:child_process";

const program = "PROGRAM";

// send resolves to the answer of "parallax hook", and rejects if there is none.
function send(event) {
  return new Promise((resolve, reject) => {
    const hook = spawn(program, ["hook", "opencode"]);
    let answer = "";
    let complaint = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => (answer += text));
    hook.stderr.setEncoding("utf8").on("data", (text) => (complaint += text));
    hook.on("error", reject);
    hook.on("close", (code) => (code === 0 ? resolve(answer) : reject(new Error(complaint || "the hook of parallax failed"))));
    hook.stdin.on("error", () => {}); // its exit code tells
    hook.stdin.end(JSON.stringify(event));
  }).then((answer) => JSON.parse(answer || "{}").hookSpecificOutput ?? {});
}

export const Parallax = async ({ directory }) => {
  const ask = (name, fields) => send({ hook_event_name: name, cwd: directory, ...fields });

  // opencode does not wait for those who watch its events, so reports queue up. One that fails must not stop it.
  let reports = Promise.resolve({});
  const report = (name, fields) => (reports = reports.then(() => ask(name, fields)).catch(() => ({})));

  // A subagent's prompt and end are no turns of the user's.
  const subagents = new Set();

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      if (subagents.has(sessionID)) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      await report("UserPromptSubmit", { prompt: typed.map((part) => part.text).join("\n") });
    },
    "tool.execute.before": async ({ tool, callID }, { args }) => {
      await reports;
      const answer = await ask("PreToolUse", { tool_name: tool, tool_use_id: callID, tool_input: args });
      if (answer.permissionDecision) throw new Error(answer.permissionDecisionReason);
    },
    "tool.execute.after": async ({ tool, callID, args }, result) => {
      const response = result?.output ?? result?.content;
      const answer = await report("PostToolUse", { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response: response });
      if (!answer.additionalContext) return;
      if (Array.isArray(response)) response.push({ type: "text", text: answer.additionalContext });
      else if (result) result.output += "\n\n" + answer.additionalContext;
    },
    event: async ({ event: { type, properties } }) => {
      const part = properties?.part;
      if (type === "session.created" && properties.info.parentID) {
        subagents.add(properties.info.id);
      } else if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        await report("Stop");
      } else if (part?.type === "tool" && part.state.status === "error") {
        await report("PostToolUseFailure", { tool_name: part.tool, tool_use_id: part.callID, tool_input: part.state.input });
      }
    },
  };
};
