// An audio worklet that hands the microphone's samples to the page.
registerProcessor("rabisite-tap", class extends AudioWorkletProcessor {
  process([[samples]]) {
    if (samples) this.port.postMessage(samples.slice());
    return true;
  }
});
