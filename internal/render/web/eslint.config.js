import js from '@eslint/js';

const markup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({property, message: 'Evidence must stay text: use h from dom.js.'}));

export default [js.configs.recommended, {
  rules: {
    'no-undef': 'off', // tsc knows the browser's globals
    'no-restricted-properties': ['error', ...markup],
    'no-eval': 'error',
    'eqeqeq': 'error',
    'prefer-const': ['error', {destructuring: 'all'}],
  },
}];
