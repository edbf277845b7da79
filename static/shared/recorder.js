// The microphone as mono samples at 16 kHz, and those as WAV.
export const RATE = 16_000;

// Each sample is the mean of those that it stands for, which keeps high tones from folding down.
function resampler(rate) {
  let [sum, count, owed] = [0, 0, 0];
  return (samples) => {
    const made = [];
    for (const sample of samples) {
      [sum, count, owed] = [sum + sample, count + 1, owed + RATE];
      if (owed < rate) continue;
      for (; owed >= rate; owed -= rate) made.push(sum / count);
      [sum, count] = [0, 0];
    }
    return made;
  };
}

// Calls `hear` with samples until `signal` ends it, and `lost` if the device goes.
export async function record(hear, lost, signal) {
  const stream = await navigator.mediaDevices.getUserMedia({ audio: { channelCount: 1 } });
  const context = new AudioContext();
  const close = () => {
    for (const track of stream.getTracks()) track.stop();
    context.close();
  };
  if (signal.aborted) return close();
  signal.addEventListener("abort", close);
  await context.audioWorklet.addModule(new URL("tap.js", import.meta.url));
  if (signal.aborted) return;
  const tap = new AudioWorkletNode(context, "rabisite-tap", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  const resample = resampler(context.sampleRate);
  tap.port.onmessage = ({ data }) => signal.aborted || hear(resample(data));
  stream.getAudioTracks()[0].onended = lost;
  context.createMediaStreamSource(stream).connect(tap);
}

export function base64Wav(samples) {
  const view = new DataView(new ArrayBuffer(44 + 2 * samples.length));
  const bytes = new Uint8Array(view.buffer);
  bytes.set(new TextEncoder().encode(`RIFF....WAVEfmt ${".".repeat(20)}data`));
  // The sizes; then PCM and one channel; the rates; two bytes and 16 bits a sample.
  const numbers = { 4: bytes.length - 8, 16: 16, 20: 0x1_0001, 24: RATE, 28: 2 * RATE, 32: 0x10_0002, 40: 2 * samples.length };
  for (const [offset, value] of Object.entries(numbers)) view.setUint32(Number(offset), value, true);
  samples.forEach((sample, index) => view.setInt16(44 + 2 * index, Math.max(-1, Math.min(1, sample)) * 32767, true));
  let text = "";
  for (let start = 0; start < bytes.length; start += 8192) text += String.fromCharCode(...bytes.subarray(start, start + 8192));
  return btoa(text);
}
