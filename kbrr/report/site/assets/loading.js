// Gives a board's data by name: from inside the page, or else from a script beside it.
const arrived = new Map();
window.kbrrLoaded = (name, content) => arrived.set(name, content);

function embedded(root, name) {
  const holder = root.querySelector(`script[data-name="${name}"]`);
  return holder && JSON.parse(holder.textContent);
}

function loadScript(name) {
  return new Promise((resolve, reject) => {
    const script = make("script", { src: `${name}.js` });
    // A file that was cut short loads, and delivers nothing.
    script.onload = script.onerror = () => {
      script.remove();
      if (arrived.has(name)) resolve(arrived.get(name));
      else reject(new Problem(`Could not load ${name}.js, which should lie beside this page.`));
    };
    document.head.append(script);
  });
}

function loaderFor(root) {
  const loads = new Map();
  return (name) => {
    if (!loads.has(name)) {
      const content = embedded(root, name);
      loads.set(name, content ? Promise.resolve(content) : loadScript(name));
      loads.get(name).catch(() => loads.delete(name));
    }
    return loads.get(name);
  };
}
