// Keep a page about running jobs fresh: fetch it again, and put it in place of the old.
(() => {
  const main = document.querySelector('main[data-refresh]');
  if (!main) return;

  const bar = Object.assign(document.createElement('p'), {className: 'live'});
  const status = bar.appendChild(document.createElement('span'));
  const button = bar.appendChild(document.createElement('button'));
  const interval = 1000 * main.dataset.refresh;
  let updated = new Date(), isPaused = false, isFetching = false;

  function tell(failure) {
    const time = updated.toLocaleTimeString();
    bar.classList.toggle('stale', Boolean(failure));
    status.textContent = failure ? `Not updated since ${time}: ${failure}` : `Updated at ${time}`;
    button.textContent = isPaused ? 'Resume' : 'Pause';
  }

  // Replacing the page would lose what is being typed, marked or dragged.
  function isInUse(part) {
    const selection = getSelection();
    return (part.contains(document.activeElement) && document.activeElement.matches('input, select')) ||
      part.querySelector('.selection') ||
      (!selection.isCollapsed && selection.containsNode(part, true));
  }

  // Where the reader was stays: the keyboard's focus, open details, and how far tables are scrolled.
  function replaceContent(fresh) {
    const find = selector => [...main.querySelectorAll(selector)];
    const focusable = 'a, button, summary, [tabindex]', scrollable = '.table, .wide';
    const focused = find(focusable).indexOf(document.activeElement);
    const offsets = find(scrollable).map(element => element.scrollLeft);
    const opened = find('details').map(details => details.open);

    main.replaceChildren(...fresh.childNodes);
    find('details').forEach((details, i) => details.open = opened[i] ?? details.open);
    find(scrollable).forEach((element, i) => element.scrollLeft = offsets[i] ?? 0);
    find(focusable)[focused]?.focus({preventScroll: true});
    dispatchEvent(new Event('refreshed'));
  }

  async function refresh() {
    if (isPaused || isFetching || document.hidden || !main.dataset.refresh) return;
    isFetching = true;
    try {
      const response = await fetch(location.href, {redirect: 'manual'});
      const page = new DOMParser().parseFromString(await response.text(), 'text/html');
      const fresh = page.querySelector('main');
      if (!response.ok || !fresh)
        return tell(page.querySelector('.failure p')?.textContent ?? 'reload the page to see why');
      if (isPaused || isInUse(main)) return;
      replaceContent(fresh);
      updated = new Date();
      tell();
      if (!fresh.dataset.refresh) {
        delete main.dataset.refresh;
        bar.remove();
      }
    } catch {
      tell('the portal does not answer');
    } finally {
      isFetching = false;
    }
  }

  button.addEventListener('click', () => {
    isPaused = !isPaused;
    tell();
    refresh();
  });
  document.addEventListener('visibilitychange', () => new Date() - updated > interval && refresh());
  setInterval(refresh, interval);
  main.before(bar);
  tell();
})();
