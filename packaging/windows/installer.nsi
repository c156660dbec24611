; A per-user installer. build.py defines VERSION, FROZEN (PyInstaller's output), OUT and COMPRESS.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
!if ${COMPRESS} == off
  SetCompress off
!else
  SetCompressor /SOLID lzma
  SetCompressorDictSize 32 ; Wide enough to see that the two programs are nearly the same.
!endif

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh

!define NAME "Perceptron Lab"
!define WINDOW "$INSTDIR\${NAME}.exe"
!define CONSOLE "$INSTDIR\perceptron-lab.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\PerceptronLab"

Name "${NAME}"
BrandingText "${NAME} ${VERSION}"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\${NAME}"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation

!define MUI_ICON "${FROZEN}/app.ico"
!define MUI_UNICON "${FROZEN}/app.ico"
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English ; Windows' own language chooses between them.
!insertmacro MUI_LANGUAGE Korean

LangString Running ${LANG_ENGLISH} "${NAME} is open. Save your work and close it, then choose Retry."
LangString Running ${LANG_KOREAN} "${NAME}이 열려 있습니다. 작업을 저장하고 닫은 뒤 [다시 시도]를 누르세요."
LangString plab ${LANG_ENGLISH} "${NAME} network"
LangString plab ${LANG_KOREAN} "${NAME} 신경망"
LangString plesson ${LANG_ENGLISH} "${NAME} exercise"
LangString plesson ${LANG_KOREAN} "${NAME} 연습 문제"

; A running program cannot be opened for writing.
!macro WaitUntilClosed PROGRAM
  ${DoWhile} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDRETRY`
      Abort
    ${EndIf}
  ${Loop}
!macroend

; Only what the installer put there: the user may have saved files beside it.
!macro RemoveProgram
  !insertmacro WaitUntilClosed "${WINDOW}"
  !insertmacro WaitUntilClosed "${CONSOLE}"
  RMDir /r "$INSTDIR\perceptron-lab-files"
  Delete "${WINDOW}"
  Delete "${CONSOLE}"
!macroend

!macro Associate ENDING
  WriteRegStr HKCU "Software\Classes\.${ENDING}" "" "PerceptronLab.${ENDING}"
  WriteRegStr HKCU "Software\Classes\PerceptronLab.${ENDING}" "" "$(${ENDING})"
  WriteRegStr HKCU "Software\Classes\PerceptronLab.${ENDING}\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "Software\Classes\PerceptronLab.${ENDING}\shell\open\command" "" '"${WINDOW}" --double-click "%1"'
!macroend

!macro Dissociate ENDING
  DeleteRegKey HKCU "Software\Classes\PerceptronLab.${ENDING}"
  ReadRegStr $0 HKCU "Software\Classes\.${ENDING}" ""
  ${If} $0 == "PerceptronLab.${ENDING}"
    DeleteRegKey HKCU "Software\Classes\.${ENDING}"
  ${EndIf}
!macroend

Section
  !insertmacro RemoveProgram ; An upgrade must not mix old libraries with new.
  SetOutPath "$INSTDIR"
  File /r "${FROZEN}\perceptron-lab\*" ; On Windows, makensis splits this path only at backslashes.
  WriteUninstaller "$INSTDIR\Uninstall.exe"
  CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "${WINDOW}"
  !insertmacro Associate plab
  !insertmacro Associate plesson
  ${RefreshShellIcons}

  WriteRegStr HKCU "${ENTRY}" DisplayName "${NAME}"
  WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${ENTRY}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${ENTRY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\Uninstall.exe"'
  WriteRegDWORD HKCU "${ENTRY}" NoModify 1
  WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
  ${GetSize} "$INSTDIR\perceptron-lab-files" "/S=0K" $0 $1 $2
  WriteRegDWORD HKCU "${ENTRY}" EstimatedSize $0
SectionEnd

Section Uninstall
  !insertmacro RemoveProgram
  Delete "$INSTDIR\Uninstall.exe"
  RMDir "$INSTDIR"
  RMDir /r "$LOCALAPPDATA\perceptron-lab\Cache" ; 0.1.0's compiled code. Unsaved work is beside it, and stays.
  Delete "$SMPROGRAMS\${NAME}.lnk"
  !insertmacro Dissociate plab
  !insertmacro Dissociate plesson
  ${RefreshShellIcons}
  DeleteRegKey HKCU "${ENTRY}"
SectionEnd
