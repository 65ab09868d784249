// Follows a job over its socket. Reloading, reconnecting and replaying are one thing: asking for what follows a cursor.

const FINISHED = 1000;
const GONE = 4404;

export function waitingFor({ attempt, awaits_kernels }) {
  if (awaits_kernels) return "The workers are compiling kernels for this machine. That takes up to a minute, once.";
  return attempt ? "Its worker stopped. Waiting for another." : "Waiting for a free worker.";
}

export const isOver = (status) => !["queued", "running"].includes(status.state);

// `onUpdate(events, status)` gets a status only once it has all the events that came before it.
// Besides a job's own states, there is "gone".
export function follow(job, onUpdate, onLink = () => {}) {
  let cursor = 0;
  let failures = 0;
  let last = { state: "queued", progress: {}, seconds: 0 };

  function connect() {
    const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/ws/jobs/${job}/${cursor}/`);
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      cursor = message.cursor;
      failures = 0;
      last = message.status ?? last;
      onLink("");
      onUpdate(message.events, message.status);
    };
    socket.onclose = ({ code }) => {
      if (isOver(last) && code === FINISHED) return;
      if (code === GONE) {
        onLink("");
        return onUpdate([], { ...last, state: "gone", error: "This job was deleted, or you have signed out." });
      }
      onLink("The connection is lost. Trying again…");
      setTimeout(connect, Math.min(5000, 250 * 2 ** failures++));
    };
  }
  connect();
}
