// The microphone, which is open only while its Stop button can be reached.

const UNPROCESSED = { autoGainControl: false, noiseSuppression: false, echoCancellation: false };
export const NO_MICROPHONE =
  "No microphone is available. Allow it in the browser (the page must be on localhost or HTTPS).";

// Calls `stop` when the visitor turns to another tab, of the page or of the browser, or closes the
// panel, or when the device goes. The caller then calls `close`.
export async function openMicrophone(element, stop) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
  const check = () => (document.hidden || !element.clientWidth) && stop();
  const sight = new ResizeObserver(check);
  sight.observe(element);
  document.addEventListener("visibilitychange", check);
  const first = setTimeout(check); // the visitor may have left while the browser asked for permission
  stream.getAudioTracks()[0].onended = stop;
  function close() {
    clearTimeout(first);
    sight.disconnect();
    document.removeEventListener("visibilitychange", check);
    for (const track of stream.getTracks()) track.stop();
  }
  return { stream, close };
}
