// The start page.
import "./welcome.css";
import { Button, Icon } from "../kit";
import { openSample, SAMPLES } from "../samples";
import { pickAndOpen } from "../state";
import { startMnist } from "../train";
import { showLinkDialog } from "./show-link-dialog";

export function Welcome() {
  return (
    <div class="welcome">
      <div class="stack tight">
        <h2>
          Look inside a checkpoint. <span>Cut it, join it, train it.</span>
        </h2>
        <p class="muted">Everything happens in this tab: nothing is uploaded, and no Python is needed.</p>
      </div>
      <div class="welcome-starts">
        <section class="welcome-start welcome-drop">
          <Icon name="upload" size={26} />
          <h3>Drop a checkpoint here</h3>
          <p class="muted">TensorFlow, Keras, PyTorch, safetensors, GGUF, ONNX, TensorFlow.js or NumPy, of any size.</p>
          <div class="row">
            <Button size="large" icon="file" onClick={() => pickAndOpen()}>
              Choose files
            </Button>
            <Button size="large" icon="folder" onClick={() => pickAndOpen({ folder: true })}>
              Choose a folder
            </Button>
          </div>
          <button type="button" class="link" onClick={() => showLinkDialog()}>
            Or read one from a URL or Hugging Face
          </button>
        </section>
        <section class="welcome-start">
          <Icon name="chart" size={26} />
          <h3>Or make one</h3>
          <p class="muted">Watch a small network learn to read digits. Downloads 12 MB, once.</p>
          <Button size="large" variant="primary" icon="play" onClick={() => startMnist()}>
            Train MNIST
          </Button>
        </section>
      </div>
      <section class="stack tight">
        <h3 class="eyebrow">Try a sample</h3>
        <ul class="plain-list welcome-samples">
          {SAMPLES.map((sample) => (
            <li key={sample.question}>
              <button type="button" onClick={() => openSample(sample)}>
                <Icon name={sample.icon} size={17} />
                <span class="grow">
                  <strong>{sample.question}</strong>
                  <span class="muted small">{sample.about}</span>
                </span>
                <Icon name="chevron-right" />
              </button>
            </li>
          ))}
        </ul>
      </section>
      <p class="muted small">
        MNIST is by Yann LeCun, Corinna Cortes and Christopher J. C. Burges. Weightroom is free software, under the MIT
        or the Apache 2.0 licence, and <a href="./third-party-licenses.txt">builds on other free software</a>.
      </p>
    </div>
  );
}
