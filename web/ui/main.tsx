import "../api";
