"""Recording in an installed Firefox."""

import base64
import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from marionette import running
from page_steps import TIMETABLE

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(
    not (FIREFOX and shutil.which("pulseaudio")), reason="needs Firefox and PulseAudio"
)
PREFERENCES = {
    "media.navigator.streams.fake": True,
    "media.navigator.permission.disabled": True,
    "media.autoplay.default": 0,
    "media.autoplay.block-webaudio": False,
}
# Firefox's fake microphone only hums. It is opened as asked, and a clip then takes its place.
SPEAK = """(clip) => {
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (wishes) => {
        (await open(wishes)).getTracks()[0].stop();
        const context = new AudioContext();
        const buffer = await context.decodeAudioData(await (await fetch(clip)).arrayBuffer());
        const voice = new AudioBufferSourceNode(context, { buffer });
        const output = voice.connect(context.createMediaStreamDestination());
        // A microphone gives samples in a pause too, and a source that has ended gives none.
        const floor = new ConstantSourceNode(context, { offset: 1e-4 });
        floor.connect(output);
        floor.start();
        voice.onended = () => (window.spoken = true);
        voice.start(context.currentTime + 1);
        return (window.stream = output.stream);
    };
}"""


@contextmanager
def silent_speaker(folder):
    """Firefox runs no AudioContext without an output device. Yields the variables that name one."""
    address = folder / "speaker"
    command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--load=module-null-sink"]
    command += [f"--load=module-native-protocol-unix socket={address} auth-anonymous=1"]
    own = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(command, env=os.environ | own) as process:
        try:
            while not address.is_socket():
                assert process.poll() is None
                time.sleep(0.1)
            yield {"PULSE_SERVER": f"unix:{address}"}
        finally:
            process.terminate()


def test_a_recording_and_live_speech_are_heard(server, tmp_path):
    def wait_for_words(selector):
        firefox.wait_for(f"/platform/i.test(document.querySelector('{selector}')?.textContent)")

    clip = base64.b64encode(TIMETABLE.read_bytes()).decode()
    with (
        silent_speaker(tmp_path) as speaker,
        running(FIREFOX, tmp_path, PREFERENCES, speaker) as firefox,
    ):
        firefox.command("Navigate", url=server)
        firefox.evaluate(f"({SPEAK})('data:audio/ogg;base64,{clip}')")
        firefox.press("Record")
        firefox.wait_for("window.spoken")
        firefox.press("Stop")
        wait_for_words("#clip .transcript")

        firefox.press("Live")
        firefox.press("Start listening")
        wait_for_words("#live-view .utterances")
        firefox.press("Analyse")
        firefox.wait_for("window.stream.getTracks()[0].readyState === 'ended'")
