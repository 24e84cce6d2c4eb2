// The address is the page's only state. Controls change the address, and whatever is shown is drawn from it.
const addressState = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function addressWith(changes) {
  const entries = Object.entries({ ...addressState(), ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

function go(changes, leavesNoHistory = false) {
  if (leavesNoHistory) location.replace(addressWith(changes));
  else location.hash = addressWith(changes);
}

class Problem extends Error {}

function known(value, choices, what) {
  if (!choices.includes(value)) throw new Problem(`This board has no ${what} “${value}”.`);
  return value;
}
