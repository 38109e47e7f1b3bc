// The bundler turns each of the page's files into a string.
declare module '*/page/diagram.js' {
  const text: string;
  export default text;
}
declare module '*/page/elements.js' {
  const text: string;
  export default text;
}
declare module '*/page/page.js' {
  const text: string;
  export default text;
}
declare module '*/page/page.css' {
  const text: string;
  export default text;
}
declare module '*/page/page.html' {
  const text: string;
  export default text;
}
