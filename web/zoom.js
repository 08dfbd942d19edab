// Drag the mouse across a timeline to zoom to that part. This only makes an address, as the links
// and the form beside the timeline do.
(() => {
  const LEAST_PIXELS = 6;

  function markZoomable() {
    for (const chart of document.querySelectorAll('[data-from]:not(.zoomable)')) {
      if (!chart.querySelector('svg')) continue;
      chart.classList.add('zoomable');
      chart.title = 'Drag across a part to zoom to it';
    }
  }

  function drag(chart, svg, press) {
    const [from, to, left, right] = ['from', 'to', 'left', 'right'].map(name => +chart.dataset[name]);
    const xOf = event => Math.min(right, Math.max(left,
      new DOMPoint(event.clientX, 0).matrixTransform(svg.getScreenCTM().inverse()).x));
    const secondsOf = x => from + (to - from) * (x - left) / (right - left);
    const band = document.createElementNS(svg.namespaceURI, 'rect');
    const listening = new AbortController();
    const listen = (type, listener) => addEventListener(type, listener, {signal: listening.signal});
    const edges = event => [xOf(press), xOf(event)].sort((a, b) => a - b);
    const stop = () => {
      listening.abort();
      band.remove();
    };

    band.setAttribute('class', 'selection');
    band.setAttribute('height', '100%');
    svg.append(band);
    listen('mousemove', event => {
      const [start, end] = edges(event);
      band.setAttribute('x', start);
      band.setAttribute('width', end - start);
    });
    listen('keydown', event => event.key === 'Escape' && stop());
    listen('mouseup', event => {
      const [start, end] = edges(event);
      stop();
      if (Math.abs(event.clientX - press.clientX) < LEAST_PIXELS || start === end) return;
      const url = new URL(location);
      url.searchParams.set('from', Math.max(0, Math.floor(10 * secondsOf(start)) / 10));
      url.searchParams.set('to', Math.ceil(10 * secondsOf(end)) / 10);
      url.hash = 'time';
      // Letting go over a step's bar must not follow its link.
      addEventListener('click', click => click.preventDefault(), {capture: true, once: true});
      location.assign(url);
    });
  }

  addEventListener('mousedown', event => {
    const svg = event.button === 0 && event.target.closest('.zoomable svg');
    if (!svg) return;
    event.preventDefault();
    drag(svg.closest('.zoomable'), svg, event);
  });
  addEventListener('refreshed', markZoomable);
  markZoomable();
})();
