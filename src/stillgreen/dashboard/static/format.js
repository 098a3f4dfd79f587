// Writes numbers, names and times for people.

const SECONDS_IN_A_DAY = 86400;
// The least count that would be rounded to "1000.0k".
const ROUNDS_TO_A_MILLION = 999950;
const CLOCK = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

const eventId = (number) => `E${String(number).padStart(4, "0")}`;
const ordinal = (id) => Number(id.slice(1));
const whole = (count) => (count == null ? "n/a" : count.toLocaleString("en"));
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (name) => name.replaceAll("_", " ");
const folderName = (path) => path.split(/[\\/]/).filter(Boolean).at(-1) ?? path;
const shortDigest = (digest) => digest?.slice(0, 12);
const indented = (value) => JSON.stringify(value, null, 2);

function percentage(share, places) {
  return share == null ? "n/a" : `${(100 * share).toFixed(places)}%`;
}

function amount(count) {
  if (count == null) return "n/a";
  if (count >= ROUNDS_TO_A_MILLION) return `${(count / 1e6).toFixed(2)}M`;
  if (count >= 1000) return `${(count / 1e3).toFixed(1)}k`;
  return `${count}`;
}

function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  const minutes = seconds / 60;
  if (minutes < 90) return `${Math.round(minutes)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

// Shows a timestamp in the reader's time zone, or nothing if it is none.
function when(time, form = CALENDAR) {
  const moment = new Date(time);
  if (Number.isNaN(moment.getTime())) return h("span");
  return h("time", { datetime: time }, form.format(moment));
}

// Shows a time within the last day by its age, and any other by its date. Clocks may differ by a minute.
function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const isRecent = seconds > -60 && seconds < SECONDS_IN_A_DAY;
  if (!isRecent) return when(time);
  return h("time", { datetime: time }, seconds < 90 ? "just now" : `${duration(seconds)} ago`);
}
