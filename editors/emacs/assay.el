;;; assay.el --- Settings for using Assay through Eglot  -*- lexical-binding: t -*-

;;; Commentary:

;; Load this file from your init file.  Eglot runs one server for each buffer, so your usual ones
;; stay the default, and `M-x assay' switches the current project to Assay.  The rest is plain
;; Eglot: `M-x eglot-code-actions' starts tasks, and accepts or rejects their hunks.

;;; Code:

(require 'eglot)

(defvar assay-command '("assay" "serve")
  "How to start Assay.  Its settings may follow, as `:initializationOptions (:approval \"plan\")'.")

(defun assay ()
  "Make Assay this project's language server, until `eglot-shutdown'."
  (interactive)
  (when-let* ((server (eglot-current-server)))
    (eglot-shutdown server))
  (let ((eglot-server-programs `(((prog-mode text-mode conf-mode) . ,assay-command))))
    (call-interactively #'eglot)))

(defun assay--execute (command argument)
  "Run the server's COMMAND with ARGUMENT."
  (eglot-execute (or (eglot-current-server) (user-error "Start Assay first, with M-x assay"))
                 (list :command command :arguments (vector argument))))

(defun assay-start (task)
  "Give Assay a TASK in the current project."
  (interactive "sTask for Assay: ")
  (assay--execute "assay.start" (list :task task :uri (eglot-path-to-uri buffer-file-name))))

(defun assay-follow-up (text)
  "Steer the running task with TEXT, or continue the last one."
  (interactive "sFollow up: ")
  (assay--execute "assay.followUp" (list :text text)))

(defun assay-conversation ()
  "Show the latest task's conversation so far."
  (interactive)
  (let ((page (assay--execute "assay.show" '(:what "transcript" :open :json-false))))
    (with-current-buffer (get-buffer-create "*Assay conversation*")
      (let ((inhibit-read-only t))
        (erase-buffer)
        (save-excursion (insert (plist-get page :text))))
      (special-mode)
      (display-buffer (current-buffer)))))

(provide 'assay)
;;; assay.el ends here
