import "../api";

document.title = "Weightroom";
